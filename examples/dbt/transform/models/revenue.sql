{{ config(materialized='table') }}

select regions.region, count(*) as orders, sum(orders.amount) as amount
from {{ ref('orders') }} as orders
left join {{ ref('regions') }} as regions on regions.country = orders.country
group by regions.region
