alter table shard.fleet add retention_ms bigint not null default 315360000000;

-- A policy's own retention, if it has one, and the time as of which this shard has erased all that had outlived it.
alter table shard.policies add retention_ms bigint, add erased_at bigint not null default 0;

-- Where one of these is null, `url` or `template` still has all that an earlier release stored, until a replica seals it.
-- After that `url` has the origin alone, and `template` nothing.
alter table shard.webhooks add sealed_url bytea;

alter table shard.former_urls add sealed_url bytea;

alter table shard.former_templates add sealed_template bytea;

alter table shard.tenants drop last_seq, drop pace;

alter table shard.webhook_states drop in_flight;

update shard.webhook_states set state = replace(state, '"hurries":', '"expedited":') where strpos(state, '"hurries":') > 0;

-- The deliveries of a replay that release 1 started do not name it, so how they ended is unknown.
alter table shard.jobs alter arrived drop not null, alter failed drop not null;

update shard.jobs set arrived = null, failed = null
where starts_with(task, '{"replay":') and strpos(task, '"followed":true') = 0;
