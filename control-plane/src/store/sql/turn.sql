-- Every statement here covers all of a turn's tenants at once.
--
-- Plans are cached, and may have been made while a table was empty. So each look-up is written to leave the planner one
-- choice: as a subquery for each element of an array, ordered as its index is. Rows to change are found the same way,
-- and then addressed by ctid.

-- name: try_lock
select id, no, config_stamp, last_seq, pace, chore_at, send_at, idle_send_at, in_flight
from malote.tenants
where id = any($1)
for no key update skip locked;

-- name: set_lock_timeout
select set_config('lock_timeout', $1, true);

-- name: lock
select id, no, config_stamp, last_seq, pace, chore_at, send_at, idle_send_at, in_flight
from malote.tenants
where id = any($1)
order by id
for no key update;

-- name: moment
-- A statement of its own, so that it reads the clock after any wait for a lock.
select malote.clock_ms(), (select held from malote.fleet where only_row), set_config('enable_sort', 'off', true);

-- name: existing
select id from malote.tenants where id = any($1);

-- name: restamp
update malote.tenants set config_stamp = malote.new_stamp() where no = $1;

-- name: webhook_states
select tenant, webhook, state from malote.webhook_states where tenant = any($1);

-- name: write_tenants
update malote.tenants t
set last_seq = new.last_seq, pace = new.pace, chore_at = new.chore_at, send_at = new.send_at,
    idle_send_at = new.idle_send_at, in_flight = new.in_flight
from unnest($1, $2, $3, $4, $5, $6, $7) as new (no, last_seq, pace, chore_at, send_at, idle_send_at, in_flight)
where t.ctid = (select ctid from malote.tenants where no = new.no);

-- name: write_webhook_states
insert into malote.webhook_states (tenant, webhook, pending, in_flight, floor, state)
select * from unnest($1, $2, $3, $4, $5, $6)
on conflict (tenant, webhook) do update
set pending = excluded.pending, in_flight = excluded.in_flight, floor = excluded.floor, state = excluded.state;

-- name: forget_webhook_states
delete from malote.webhook_states
where ctid = any(array(
    select (select ctid from malote.webhook_states where tenant = gone.tenant and webhook = gone.webhook)
    from unnest($1, $2) as gone (tenant, webhook)
));

-- name: write_events
insert into malote.events (tenant, seq, id, type, created_at, origin, deliveries, ordering_key, subject, traceparent, data)
select unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9),
       unnest($10), unnest($11);

-- name: write_queue
insert into malote.queue (tenant, webhook, seq, lane, due_at, ordering_key, event_type, history, progress)
select unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9);

-- name: remove_from_queue
delete from malote.queue
where ctid = any(array(
    select (select ctid from malote.queue where tenant = gone.tenant and webhook = gone.webhook and seq = gone.seq)
    from unnest($1, $2, $3) as gone (tenant, webhook, seq)
));

-- name: write_log
insert into malote.log (tenant, webhook, seq, status, troubled, event_type, history)
select unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7);

-- name: write_notifications
insert into malote.notifications (tenant, seq, webhook, notice)
select * from unnest($1, $2, $3, $4);
