"""What tokens cost: prices, usage records and forecasts."""

from .forecasts import Capacity, Forecast, Volume, capacity, forecast
from .prices import Prices
from .usage import Usage

__all__ = ["Capacity", "Forecast", "Prices", "Usage", "Volume", "capacity", "forecast"]
