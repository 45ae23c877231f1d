DELETE FROM raw_orders WHERE day = ${date};
INSERT INTO raw_orders VALUES
  (${date}, 1, 100, 'paid'),
  (${date}, 2, 40, 'paid'),
  (${date}, 3, 25, 'paid'),
  (${date}, 3, 999, 'cancelled');

DELETE FROM raw_customers WHERE id IN (1, 2, 3);
INSERT INTO raw_customers VALUES (1, 'north'), (2, 'South'), (3, 'south');
