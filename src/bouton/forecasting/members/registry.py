"""Every kind of member, by name. Each joins test_forecast_member_contract.py."""

from bouton.forecasting.members.base import ForecastMember
from bouton.forecasting.members.calendar import CalendarRegression
from bouton.forecasting.members.hybrid import Hybrid
from bouton.forecasting.members.network import WindowNetworks
from bouton.forecasting.members.smoothing import DampedTrend, Theta

MEMBERS: dict[str, type[ForecastMember]] = {
    kind.name: kind for kind in (Hybrid, WindowNetworks, CalendarRegression, Theta, DampedTrend)
}
