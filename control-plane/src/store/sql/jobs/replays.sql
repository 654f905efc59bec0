-- name: troubles
select min(seq), max(seq) from shard.log where tenant = $1 and webhook = $2 and troubled and seq > $3 and seq < $4;

-- name: candidates
-- An event's latest delivery can have failed only if its first was troubled, or if it was sent again. Each candidate
-- comes with its deliveries to the webhook, newest first, or with one row of nulls if it is a copy or has none.
-- The candidates end once their histories have passed $7 bytes.
with candidate as (
    (select seq from shard.log
     where tenant = $1 and webhook = $2 and troubled and seq > $3 and seq < $4 order by seq limit $5)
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
            select seq, octet_length(data) from shard.events where tenant = $1 and origin = c.seq and seq > c.seq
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

-- name: get
select id, task, count, created_at, run_at is null, cancelled, received, skipped, parent is not null, dry_run,
    arrived, failed
from shard.jobs
where tenant = $1 and id = $2;

-- name: list
-- A task's JSON begins with its kind and, for a replay, its webhook. A part of a job of the fleet shows once it
-- has sent something.
select id, task, count, created_at, run_at is null, cancelled, received, skipped, parent is not null, dry_run,
    arrived, failed
from shard.jobs
where tenant = $1 and starts_with(task, '{"replay":{"webhook":' || $2 || ',') and (created_at, id) < ($3, $4)
    and (parent is null or count > 0 and not dry_run)
order by created_at desc, id desc
limit $5;

-- name: tally
update shard.jobs j set arrived = j.arrived + ended.arrived, failed = j.failed + ended.failed
from (
    select tenant, id, count(*) filter (where arrived) as arrived, count(*) filter (where not arrived) as failed
    from unnest($1, $2, $3) copy (tenant, id, arrived)
    group by tenant, id
) ended
where j.tenant = ended.tenant and j.id = ended.id;
