const { format } = require("./money");

function checkout(order, span) {
  const cents = order.items.reduce((sum, item) => sum + item.cents, 0);
  const price = { cents, currency: order.currency };
  return { total: format(price) };
}

module.exports = { checkout };
