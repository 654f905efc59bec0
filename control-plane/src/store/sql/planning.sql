-- name: get
select current_setting('plan_cache_mode'), current_setting('enable_sort');

-- name: set
select set_config('plan_cache_mode', $1, true), set_config('enable_sort', $2, true);
