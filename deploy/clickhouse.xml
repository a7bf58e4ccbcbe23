<clickhouse>
    <timezone>UTC</timezone>
    <!-- A dropped table may hold erased text, and expiry must be able to drop a day of any size. -->
    <database_atomic_delay_before_drop_table_sec>0</database_atomic_delay_before_drop_table_sec>
    <max_table_size_to_drop>0</max_table_size_to_drop>
    <max_partition_size_to_drop>0</max_partition_size_to_drop>
    <!-- These would keep the words that people search for, and the values that a scrub replaces. -->
    <query_log remove="1"/>
    <text_log remove="1"/>
    <logger>
        <level>warning</level>
    </logger>
</clickhouse>
