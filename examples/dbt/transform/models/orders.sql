select id, country, round(cents / 100.0, 2) as amount
from {{ source('shop', 'raw_orders') }}
where status = 'paid'
