DELETE FROM raw_orders WHERE day = ${date};
INSERT INTO raw_orders VALUES
  (${date}, 1, CASE WHEN '${date}' = '${slip}' THEN 10000 ELSE 100 END, 'paid'),
  (${date}, 2, 40, 'paid'),
  (${date}, 3, 25, 'paid'),
  (${date}, 3, 999, 'cancelled');

DELETE FROM raw_customers WHERE day = ${date};
INSERT INTO raw_customers VALUES (${date}, 1, 'north'), (${date}, 2, 'South'), (${date}, 3, 'south');
