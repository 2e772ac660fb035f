export enum Category {
  Books = 'books',
  Garden = 'garden',
  Kitchen = 'kitchen',
  Music = 'music',
  Outdoors = 'outdoors',
  Stationery = 'stationery',
  Tools = 'tools',
  Toys = 'toys',
}

export interface Product {
  id: number;
  name: string;
  category: Category;
  priceCents: number;
  updatedAt: Date;
}

export interface Bestseller extends Product {
  unitsSold: number;
}
