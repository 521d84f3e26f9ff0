"""What tokens cost: prices, usage records, bills and forecasts."""

from .._public import public
from .bills import Bill, BillRow, bill
from .forecasts import Capacity, Forecast, Volume, capacity, forecast
from .price_lists import prices_of
from .prices import Prices
from .usage import Usage

__all__ = [
    "Bill",
    "BillRow",
    "Capacity",
    "Forecast",
    "Prices",
    "Usage",
    "Volume",
    "bill",
    "capacity",
    "forecast",
    "prices_of",
]

for _name in Bill, BillRow, Capacity, Forecast, Volume, prices_of:
    public(_name, __name__)
