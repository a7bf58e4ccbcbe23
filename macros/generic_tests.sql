{% test unique_together(model, columns) %}
    select {{ columns | join(', ') }}
    from {{ model }}
    group by {{ columns | join(', ') }}
    having count() > 1
{% endtest %}


{% test always_true(model, condition, column_name=none) %}
    select 1 as broken
    from {{ model }}
    where not ({{ condition }})
{% endtest %}
