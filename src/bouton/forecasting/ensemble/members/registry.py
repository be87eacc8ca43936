"""Every kind of member, by name. Each joins test_forecast_member_contract.py."""

from bouton.forecasting.ensemble.members.base import ForecastMember
from bouton.forecasting.ensemble.members.calendar import CalendarRegression
from bouton.forecasting.ensemble.members.hybrid import Hybrid
from bouton.forecasting.ensemble.members.network import WindowNetworks
from bouton.forecasting.ensemble.members.smoothing import DampedTrend, Theta

MEMBERS: dict[str, type[ForecastMember]] = {
    kind.name: kind for kind in (Hybrid, WindowNetworks, CalendarRegression, Theta, DampedTrend)
}
