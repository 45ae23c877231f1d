select date '{{ var('day') }}' as day
