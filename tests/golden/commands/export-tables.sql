SELECT "key", "prediction" FROM (
WITH
  "orders (read)" AS NOT MATERIALIZED (SELECT
    t."order_id" AS "order_id",
    t."customer_id" AS "customer_id",
    CASE WHEN TYPEOF(t."days_to_ship") IN ('integer', 'real') THEN CAST(t."days_to_ship" AS DOUBLE PRECISION) ELSE (SELECT CASE WHEN LTRIM(plain, '+-.,') BETWEEN '0' AND '9z' THEN CAST(plain AS DOUBLE PRECISION) END FROM (SELECT REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(t."days_to_ship", ',', ''), ' ', ''), ' ', ''), ' ', ''), '''', ''), '’', ''), '$', ''), '€', ''), '£', ''), '¥', ''), '₹', ''), '(', '-'), '−', '-') AS plain)) END AS "days_to_ship",
    CASE WHEN LTRIM(TRIM(CAST(t."placed" AS VARCHAR)), '+-.,') BETWEEN '0' AND '9z' THEN SUBSTR(REPLACE(REPLACE(REPLACE(REPLACE(CASE WHEN SUBSTR(TRIM(CAST(t."placed" AS VARCHAR)), 17, 1) = ':' THEN SUBSTR(TRIM(CAST(t."placed" AS VARCHAR)), 1, 19) ELSE SUBSTR(TRIM(CAST(t."placed" AS VARCHAR)), 1, 16) END, '-', ''), ':', ''), ' ', ''), 'T', '') || '000000', 1, 14) END AS "placed"
    FROM "orders" AS t),
  "complaints (read)" AS NOT MATERIALIZED (SELECT
    t."customer_id" AS "customer_id",
    CASE WHEN NOT LOWER(TRIM(CAST(t."topic" AS VARCHAR))) IN ('', '?', 'na', 'n/a', 'null', 'nan', '#n/a') THEN LOWER(TRIM(CAST(t."topic" AS VARCHAR))) END AS "topic",
    CASE WHEN LTRIM(TRIM(CAST(t."filed" AS VARCHAR)), '+-.,') BETWEEN '0' AND '9z' THEN SUBSTR(REPLACE(REPLACE(REPLACE(REPLACE(CASE WHEN SUBSTR(TRIM(CAST(t."filed" AS VARCHAR)), 17, 1) = ':' THEN SUBSTR(TRIM(CAST(t."filed" AS VARCHAR)), 1, 19) ELSE SUBSTR(TRIM(CAST(t."filed" AS VARCHAR)), 1, 16) END, '-', ''), ':', ''), ' ', ''), 'T', '') || '000000', 1, 14) END AS "filed"
    FROM "complaints" AS t),
  "customers (read)" AS NOT MATERIALIZED (SELECT
    t."customer_id" AS "customer_id",
    CASE WHEN NOT LOWER(TRIM(CAST(t."member" AS VARCHAR))) IN ('', '?', 'na', 'n/a', 'null', 'nan', '#n/a') THEN LOWER(TRIM(CAST(t."member" AS VARCHAR))) END AS "member"
    FROM "customers" AS t),
  "order_lines (read)" AS NOT MATERIALIZED (SELECT
    t."order_id" AS "order_id",
    t."product_id" AS "product_id",
    CASE WHEN TYPEOF(t."quantity") IN ('integer', 'real') THEN CAST(t."quantity" AS DOUBLE PRECISION) ELSE (SELECT CASE WHEN LTRIM(plain, '+-.,') BETWEEN '0' AND '9z' THEN CAST(plain AS DOUBLE PRECISION) END FROM (SELECT REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(t."quantity", ',', ''), ' ', ''), ' ', ''), ' ', ''), '''', ''), '’', ''), '$', ''), '€', ''), '£', ''), '¥', ''), '₹', ''), '(', '-'), '−', '-') AS plain)) END AS "quantity"
    FROM "order_lines" AS t),
  "products (read)" AS NOT MATERIALIZED (SELECT
    t."product_id" AS "product_id",
    CASE WHEN NOT LOWER(TRIM(CAST(t."department" AS VARCHAR))) IN ('', '?', 'na', 'n/a', 'null', 'nan', '#n/a') THEN LOWER(TRIM(CAST(t."department" AS VARCHAR))) END AS "department"
    FROM "products" AS t)
SELECT
  "key",
  CASE
    WHEN score0 >= score1 THEN 'no'
    ELSE 'yes'
  END AS "prediction"
FROM (
  SELECT
    r0."order_id" AS "key",
    0 AS score0,
    0
      + CASE WHEN 1 = 1 THEN 1330000 ELSE 0 END
      + CASE WHEN EXISTS (SELECT 1 FROM "order_lines (read)" AS r1 WHERE r1."order_id" = r0."order_id" AND EXISTS (SELECT 1 FROM "products (read)" AS r2 WHERE r2."product_id" = r1."product_id" AND r2."department" = 'shoes') AND r1."quantity" >= 2) THEN 3720000 ELSE 0 END
      + CASE WHEN EXISTS (SELECT 1 FROM "customers (read)" AS r1 WHERE r1."customer_id" = r0."customer_id" AND r1."member" = 'no')
      AND r0."days_to_ship" >= 7 THEN 3100000 ELSE 0 END
      + CASE WHEN r0."days_to_ship" >= 7 THEN 1670000 ELSE 0 END
      + CASE WHEN EXISTS (SELECT 1 FROM "order_lines (read)" AS r1 WHERE r1."order_id" = r0."order_id" AND EXISTS (SELECT 1 FROM "products (read)" AS r2 WHERE r2."product_id" = r1."product_id" AND r2."department" = 'shoes')) THEN 1010000 ELSE 0 END
      + CASE WHEN (SELECT AVG(r1."quantity") FROM "order_lines (read)" AS r1 WHERE r1."order_id" = r0."order_id") >= 1.8 THEN 950000 ELSE 0 END
      + CASE WHEN EXISTS (SELECT 1 FROM "customers (read)" AS r1 WHERE r1."customer_id" = r0."customer_id" AND r1."member" = 'no') THEN 810000 ELSE 0 END
      + CASE WHEN NOT COALESCE(EXISTS (SELECT 1 FROM "customers (read)" AS r1 WHERE r1."customer_id" = r0."customer_id" AND EXISTS (SELECT 1 FROM "complaints (read)" AS r2 WHERE r2."customer_id" = r1."customer_id" AND NOT COALESCE(r2."filed" > r0."placed", FALSE) AND r2."topic" = 'damage')), FALSE) THEN -5420000 ELSE 0 END AS score1
  FROM "orders (read)" AS r0 LIMIT -1 OFFSET 0
) AS scores
) AS predictions
