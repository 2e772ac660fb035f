import { Injectable } from '@nestjs/common';
import { Database } from './database.js';
import type { Bestseller, Category, Product } from './product.js';

const COLUMNS = 'id, name, category, price_cents AS "priceCents", updated_at AS "updatedAt"';

@Injectable()
export class CatalogueRepository {
  constructor(private readonly database: Database) {}

  /** Cheap: one look-up by primary key. */
  async find(id: number): Promise<Product | null> {
    const { rows } = await this.database.query<Product>(`SELECT ${COLUMNS} FROM products WHERE id = $1`, [id]);
    return rows[0] ?? null;
  }

  /** Slow: adds up every sale ever made in the category. */
  async bestsellers(category: Category): Promise<Bestseller[]> {
    const { rows } = await this.database.query<Bestseller>(
      `SELECT ${COLUMNS}, sum(units)::int AS "unitsSold"
         FROM products JOIN sales ON product_id = id
        WHERE category = $1
        GROUP BY id, name, category, price_cents, updated_at
        ORDER BY "unitsSold" DESC, id
        LIMIT 10`,
      [category],
    );
    return rows;
  }

  async setPrice(id: number, priceCents: number): Promise<Product | null> {
    const { rows } = await this.database.query<Product>(
      `UPDATE products SET price_cents = $2, updated_at = now() WHERE id = $1 RETURNING ${COLUMNS}`,
      [id, priceCents],
    );
    return rows[0] ?? null;
  }
}
