{{ call_usage_rows(is_in_cut_hours()) }}
