"""Time series forecasting, with a rolling-origin backtest."""
