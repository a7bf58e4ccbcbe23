{{ counted_spans(source('bronze', 'spans')) }}
