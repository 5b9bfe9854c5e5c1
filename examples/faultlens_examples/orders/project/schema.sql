CREATE TABLE orders (
    id serial PRIMARY KEY,
    sku text NOT NULL,
    note text NOT NULL
);
