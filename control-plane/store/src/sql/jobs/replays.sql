-- name: span_of_problems
select min(seq), max(seq) from shard.log where tenant = $1 and webhook = $2 and had_problem and seq > $3 and seq < $4;

-- name: candidates
-- An event's latest delivery can have failed only if its first one had a problem, or if the event
-- was sent again. Those events are the candidates. Each comes with its deliveries to the webhook,
-- newest first, or with one row of nulls if it is a copy or has none. The candidates end once their
-- histories have passed $7 bytes.
with candidate as (
    (select seq from shard.log
     where tenant = $1 and webhook = $2 and had_problem and seq > $3 and seq < $4 order by seq limit $5)
    union
    (select distinct origin from shard.events where tenant = $1 and origin > $3 and origin < $4 order by 1 limit $5)
    order by 1 limit $5
)
select *
from (
    select c.seq as published, d.*,
        sum(octet_length(d.history)) over (order by c.seq range between unbounded preceding and 1 preceding)
            as bytes_before
    from candidate c
    left join lateral (
        select e.seq, e.bytes, finished.status, finished.event_type, finished.history
        from (
            select seq, octet_length(data) as bytes from shard.events where tenant = $1 and seq = c.seq and origin is null
            union all
            select seq, coalesce(
                (select octet_length(data) from shard.shared_data where tenant = $1 and origin = c.seq and copy.data = ''),
                octet_length(data)
            )
            from shard.events copy where tenant = $1 and origin = c.seq and seq > c.seq and coalesce(webhook, $2) = $2
        ) e
        left join lateral (
            select status, event_type, history from shard.log where tenant = $1 and webhook = $2 and seq = e.seq limit 1
        ) finished on true
        where finished.status is not null
            or (select true from shard.queue where tenant = $1 and webhook = $2 and seq = e.seq)
        order by e.seq desc limit $6
    ) d on true
) measured
where coalesce(bytes_before, 0) < $7
order by published, seq desc;

-- name: webhooks_with_problems
-- A webhook with anything in the queue counts too, since what a pause has just dropped is still
-- there.
select w.tenant, w.no
from shard.webhooks w
where w.tenant = any ($1) and w.deleted_at is null and w.id <> '' and (
    (select true from shard.log where tenant = w.tenant and webhook = w.no and had_problem limit 1)
    or (select floor is not null from shard.webhook_states where tenant = w.tenant and webhook = w.no)
);

-- name: tenants_record
-- Counts the replays that the tenant has ordered since the time $2, the deliveries of those ordered
-- since the time $3, and the events that it has published since $3.
select count(*) filter (where created_at > $2), min(created_at) filter (where created_at > $2),
    coalesce(sum(count) filter (where created_at > $3), 0)::bigint, min(created_at) filter (where created_at > $3),
    greatest(max(count) filter (where created_at > $3), (
        select coalesce(sum(events), 0)::bigint
        from (
            select day, events from shard.usage where tenant = $1
            union all
            select day, events from shard.tenant_states where tenant = $1
        ) days
        where day >= $3 / 86400000
    ))
from shard.jobs
where tenant = $1 and webhook is not null and parent is null;

-- name: tally
update shard.jobs j set arrived = j.arrived + ended.arrived, failed = j.failed + ended.failed
from (
    select tenant, id, count(*) filter (where arrived) as arrived, count(*) filter (where not arrived) as failed
    from unnest($1, $2, $3) copy (tenant, id, arrived)
    group by tenant, id
) ended
where j.tenant = ended.tenant and j.id = ended.id;
