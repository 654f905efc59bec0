-- The top of turn.sql explains how these statements are kept to one plan.

-- name: try_lock
select no from shard.tenants where id = any($1) for no key update skip locked;

-- name: set_timeout
-- It reads a table of the shard, because Citus makes a setting on the node that runs the statement.
select set_config('lock_timeout', $1, true) from shard.fleet where only_row;

-- name: lock
select no from shard.tenants where id = any($1) order by id for no key update;

-- name: moment
-- This is separate from the locking statement, so that it reads the clock after any wait for a lock.
select malote.clock_ms(), held, recalls_stamp, retention_ms, set_config('enable_sort', 'off', true)
from shard.fleet where only_row;

-- name: read
-- This is separate from the locking statement, whose snapshot shows the other tables as they were
-- before the lock was granted.
select t.id, t.no, t.webhooks_enabled and t.max_endpoints > 0, p.stamp, t.config_stamp, t.webhook_count,
    t.chore_at, t.send_at, t.idle_send_at, s.*, t.policy, p.definition
from shard.tenants t
cross join lateral (select stamp, definition from shard.policies where name = t.policy limit 1) p
left join lateral (
    select reviewed, last_seq, pace, in_flight, in_flight_bytes, awaiting_pace, paced,
        day, events, deliveries, attempts, failed, ctid
    from shard.tenant_states where tenant = t.no order by generation desc limit 1
) s on true
where t.id = any($1);
