const names = ["Alder Stool", "Birch Tray", "Cedar Box", "Elm Shelf", "Fir Bench", "Hazel Hook", "Larch Desk", "Maple Bowl", "Oak Frame", "Pine Crate"];
export const products = names.map((title, at) => ({
  title, slug: title.toLowerCase().replace(" ", "-"), sku: `WD-${101 + at}`, inStock: at % 4 > 0,
  price: { amount: 19.5 + 7 * at, currencyCode: "EUR" },
}));
