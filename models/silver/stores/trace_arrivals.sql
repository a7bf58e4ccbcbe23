{{ config(order_by=['trace_id', 'project', 'minute'], partition_by='toYYYYMM(minute)') }}

with
{% call step('changes') %}{{ recent_deliveries() }}{% endcall %}

unseen as ({{ unseen_arrivals('changes', this if has_own_rows() and not should_full_refresh()) }})

select * from unseen
