-- These statements read a table only so that on Citus they run on the shard's node.

-- name: get
select current_setting('plan_cache_mode'), current_setting('enable_sort') from shard.fleet where only_row;

-- name: set
select set_config('plan_cache_mode', $1, true), set_config('enable_sort', $2, true) from shard.fleet where only_row;
