// Every value survives JSON, so that each peer can return it whole.
const CATEGORIES = ['garden', 'kitchen', 'lighting', 'tools'];

export interface Row {
  id: number;
  sku: string;
  name: string;
  description: string;
  category: string;
  priceCents: number;
  rating: number;
  inStock: boolean;
  labels: string[];
  updatedAt: string;
}

/** About 250 bytes as JSON. */
export function row(id: number): Row {
  return {
    id,
    sku: `SKU-${100_000 + id}`,
    name: `Steel watering can ${id}`,
    description: `Holds ${id % 9} litres and pours without a drip.`,
    category: CATEGORIES[id % CATEGORIES.length],
    priceCents: 1999 + (id % 5000),
    rating: 3.25 + (id % 4) / 2,
    inStock: id % 7 !== 0,
    labels: ['outdoor', 'new'],
    updatedAt: '2026-03-14T09:26:53.000Z',
  };
}

/** A row as an ORM would give it. */
export class Product {
  constructor(fields?: Row) {
    Object.assign(this, fields);
  }
}

const rows = (id: number, length: number): Row[] => Array.from({ length }, (_, index) => row(id * length + index));
const ROWS_PER_MB = 4000;

export const VALUES = {
  row,
  list: (id: number) => rows(id, 200),
  '1 MB': (id: number) => rows(id, ROWS_PER_MB),
  '8 MB': (id: number) => rows(id, 8 * ROWS_PER_MB),
  'class row': (id: number) => new Product(row(id)),
  'class list': (id: number) => rows(id, 200).map((fields) => new Product(fields)),
  'class 1 MB': (id: number) => rows(id, ROWS_PER_MB).map((fields) => new Product(fields)),
  // These only warm a process up, so that no cache runs on code that has seen a single shape.
  order: (id: number) => ({
    id,
    buyer: { name: `buyer ${id}`, vip: false },
    lines: [{ sku: 'a', count: 2 }],
    note: null,
  }),
  page: (id: number) => ({ total: 90, items: rows(id, 3), next: `after-${id}` }),
  settings: (id: number) => ({ locale: 'en-GB', limits: { daily: id, burst: 5 }, flags: [true, false] }),
  count: (id: number) => id + 1,
  text: (id: number) => `text ${id}`,
} satisfies Record<string, (id: number) => unknown>;

export type ValueName = keyof typeof VALUES;
