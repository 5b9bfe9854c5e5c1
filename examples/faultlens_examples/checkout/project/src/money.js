const SYMBOLS = { EUR: "€", GBP: "£", USD: "$" };

function format(price) {
  return SYMBOLS[price.currency.toUpperCase()] + (price.cents / 100).toFixed(2);
}

module.exports = { format };
