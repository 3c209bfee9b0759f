import { Offer } from "../../client";
import { products } from "../../products";
const find = async params => { const { slug } = await params; return products.find(own => own.slug === slug); };
export const generateStaticParams = () => products.map(({ slug }) => ({ slug }));
export const generateMetadata = async ({ params }) => ({ title: (await find(params)).title });
export default async function Product({ params }) {
  const product = await find(params);
  return <article><h1>{product.title}</h1><Offer product={product} /></article>;
}
