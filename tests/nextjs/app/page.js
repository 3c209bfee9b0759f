import { Grid } from "./client";
import { products } from "./products";
export const metadata = { title: "Woodshop" };
export default function Home() {
  return <><h1>Woodshop</h1><Grid items={products.map(({ title, slug }) => ({ title, href: `/product/${slug}/` }))} /></>;
}
