"use client";
import { useEffect, useState } from "react";
function useMounted() {
  const [mounted, setMounted] = useState(false);
  useEffect(() => setMounted(true), []);
  return mounted;
}
export function Offer({ product }) {
  return useMounted() ? <p>{product.price.amount} €</p> : <div className="skeleton" />;
}
export function Grid({ items }) {
  return useMounted() ? items.map(item => <a key={item.href} href={item.href}>{item.title}</a>) : <div className="skeleton" />;
}
