<clickhouse>
    <timezone>UTC</timezone>
    <!-- The defaults, gigabytes each, suit a machine that runs nothing else. -->
    <mark_cache_size>134217728</mark_cache_size>
    <index_mark_cache_size>67108864</index_mark_cache_size>
    <primary_index_cache_size>134217728</primary_index_cache_size>
    <columns_cache_size>0</columns_cache_size>
    <text_index_tokens_cache_size>33554432</text_index_tokens_cache_size>
    <text_index_header_cache_size>33554432</text_index_header_cache_size>
    <text_index_postings_cache_size>33554432</text_index_postings_cache_size>
    <!-- A dropped table may hold erased text: remove its files at once. -->
    <database_atomic_delay_before_drop_table_sec>0</database_atomic_delay_before_drop_table_sec>
    <max_table_size_to_drop>0</max_table_size_to_drop>
    <max_partition_size_to_drop>0</max_partition_size_to_drop>
</clickhouse>
