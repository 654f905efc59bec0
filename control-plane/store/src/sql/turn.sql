-- Every statement here covers all of a turn's tenants at once.
--
-- Plans are cached, and may have been made while a table was empty. So each lookup is written to
-- leave the planner only one choice: it is a lateral subquery for each element of an array, ordered
-- as its index is. A row to change is addressed by its ctid, which is either looked up in that way
-- or has been read earlier in the turn.

-- name: chores
select lookup.position, s.*
from unnest($1, $2, $3, $4) as lookup (position, tenant, start, most),
lateral (
    select chore_at, webhook from shard.webhook_states
    where tenant = lookup.tenant and chore_at >= lookup.start order by chore_at, webhook limit lookup.most
) s;

-- name: sends
select lookup.position, s.*
from unnest($1, $2, $3, $4) as lookup (position, tenant, start, most),
lateral (
    select send_at, webhook from shard.webhook_states
    where tenant = lookup.tenant and send_at >= lookup.start order by send_at, webhook limit lookup.most
) s;

-- name: idle_sends
select lookup.position, s.*
from unnest($1, $2, $3, $4) as lookup (position, tenant, start, most),
lateral (
    select idle_send_at, webhook from shard.webhook_states
    where tenant = lookup.tenant and idle_send_at >= lookup.start order by idle_send_at, webhook limit lookup.most
) s;

-- name: paced
select lookup.position, s.*
from unnest($1, $2, $3, $4) as lookup (position, tenant, start, most),
lateral (
    select pace_rank, webhook from shard.webhook_states
    where tenant = lookup.tenant and pace_rank >= lookup.start order by pace_rank, webhook limit lookup.most
) s;

-- name: webhooks
-- The number is matched as a range, so that the planner does not choose the index that covers all
-- tenants' webhooks by number.
select w.*, s.*
from unnest($1, $2) as wanted (tenant, webhook)
cross join lateral (
    select tenant, no, max_concurrency, url_version, options, deleted_at is not null
    from shard.webhooks where tenant = wanted.tenant and no between wanted.webhook and wanted.webhook limit 1
) w
left join lateral (
    select state, chore_at, send_at, idle_send_at, pace_rank, pull_at, ctid
    from shard.webhook_states where tenant = w.tenant and webhook = w.no order by generation desc limit 1
) s on true;

-- name: all_webhooks
-- All webhooks of each tenant. A deleted one is included only while it has rows in the queue, or a
-- chore.
select w.*, s.*
from unnest($1) as wanted (tenant)
cross join lateral (
    select no from shard.webhooks where tenant = wanted.tenant and deleted_at is null and id <> ''
    union
    select webhook from shard.webhook_states where tenant = wanted.tenant and coalesce(floor, chore_at) is not null
    order by 1
) needed
cross join lateral (
    select tenant, no, max_concurrency, url_version, options, deleted_at is not null
    from shard.webhooks where tenant = wanted.tenant and no between needed.no and needed.no limit 1
) w
left join lateral (
    select state, chore_at, send_at, idle_send_at, pace_rank, pull_at, ctid
    from shard.webhook_states where tenant = w.tenant and webhook = w.no order by generation desc limit 1
) s on true;

-- name: write_schedules
update shard.tenants t
set chore_at = new.chore_at, send_at = new.send_at, idle_send_at = new.idle_send_at, in_flight = new.in_flight,
    in_flight_bytes = new.in_flight_bytes
from unnest($1, $2, $3, $4, $5, $6) as new (no, chore_at, send_at, idle_send_at, in_flight, in_flight_bytes)
where t.ctid = (select ctid from shard.tenants where no = new.no);

-- name: insert_tenant_states
insert into shard.tenant_states (
    reviewed, last_seq, pace, in_flight, in_flight_bytes, awaiting_pace, paced,
    day, events, deliveries, attempts, failed, tenant
)
select * from unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13);

-- name: update_tenant_states
update shard.tenant_states s
set reviewed = new.reviewed, last_seq = new.last_seq, pace = new.pace, in_flight = new.in_flight,
    in_flight_bytes = new.in_flight_bytes, awaiting_pace = new.awaiting_pace, paced = new.paced,
    day = new.day, events = new.events, deliveries = new.deliveries, attempts = new.attempts, failed = new.failed,
    writes = s.writes + 1, generation = s.writes / 64
from unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) as new (
    reviewed, last_seq, pace, in_flight, in_flight_bytes, awaiting_pace, paced,
    day, events, deliveries, attempts, failed, address
)
where s.ctid = new.address;

-- name: insert_webhook_states
insert into shard.webhook_states
    (webhook, pending, floor, state, chore_at, send_at, idle_send_at, pace_rank, pull_at, failing, tenant)
select * from unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11);

-- name: update_webhook_states
-- Retention removes a long deleted webhook without its tenant's lock, so another row may have taken
-- the ctid. Hence the number is checked too, with an operator for which no index can be chosen.
update shard.webhook_states s
set pending = new.pending, floor = new.floor, state = new.state, chore_at = new.chore_at,
    send_at = new.send_at, idle_send_at = new.idle_send_at, pace_rank = new.pace_rank, pull_at = new.pull_at,
    failing = new.failing, writes = s.writes + 1, generation = s.writes / 64
from unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
    as new (webhook, pending, floor, state, chore_at, send_at, idle_send_at, pace_rank, pull_at, failing, address)
where s.ctid = new.address and s.webhook is not distinct from new.webhook;

-- name: write_queue
insert into shard.queue (tenant, webhook, seq, lane, due_at, ordering_key, event_type, history, progress)
select unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9);

-- name: remove_from_queue
delete from shard.queue where ctid = any($1);

-- name: write_log
insert into shard.log (tenant, webhook, seq, status, had_problem, event_type, history)
select unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7);

-- name: write_notifications
insert into shard.notifications (tenant, seq, webhook, notice, cause, kind)
select * from unnest($1, $2, $3, $4, $5, $6);
