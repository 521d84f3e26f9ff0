"""What tokens cost: prices, usage records and forecasts."""

from .._public import public
from .forecasts import Capacity, Forecast, Volume, capacity, forecast
from .prices import Prices
from .usage import Usage

__all__ = ["Capacity", "Forecast", "Prices", "Usage", "Volume", "capacity", "forecast"]

for _result in Capacity, Forecast, Volume:
    public(_result, __name__)
