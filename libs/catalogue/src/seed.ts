import type pg from 'pg';
import { Category } from './product.js';

const PRODUCTS = 100_000;
const SALES = 300_000;

/** Creates and fills the tables, all or nothing. Where they exist it changes nothing, and resolves to false. */
export async function seed(database: pg.ClientBase): Promise<boolean> {
  const { rows } = await database.query<{ present: boolean }>(`SELECT to_regclass('products') IS NOT NULL AS present`);
  if (rows[0].present) return false;

  const categories = Object.values(Category);
  // Statements sent together run as one transaction.
  await database.query(`
    SELECT setseed(0.42);

    CREATE TABLE products (
      id int PRIMARY KEY,
      name text NOT NULL,
      category text NOT NULL,
      price_cents int NOT NULL CHECK (price_cents >= 0),
      updated_at timestamptz NOT NULL DEFAULT now()
    );
    INSERT INTO products (id, name, category, price_cents)
    SELECT n,
           concat_ws(' ', ('{Classic,Compact,Deluxe,Everyday,Sturdy}'::text[])[1 + n % 5],
                          ('{amber,cobalt,ivory,jade,olive,ruby,slate}'::text[])[1 + n % 7],
                          ('{bundle,kit,set}'::text[])[1 + n % 3], n),
           ('{${categories.join()}}'::text[])[1 + n % ${categories.length}],
           199 + 100 * floor(random() * 120)
      FROM generate_series(1, ${PRODUCTS}) n;

    -- Squaring skews the sales towards a few popular products.
    CREATE TABLE sales (product_id int NOT NULL, units int NOT NULL);
    INSERT INTO sales
    SELECT 1 + floor(random() ^ 2 * ${PRODUCTS}), 1 + floor(random() * 4) FROM generate_series(1, ${SALES});

    ANALYZE products, sales;`);
  return true;
}
