-- name: last_revocation
select coalesce(max(revoked_at), 0) from malote.link_revocations where tenant = $1;

-- name: is_revoked
select from malote.link_revocations
where tenant = $1 and actor in ('', $2) and ($3 or not only_read_only) and revoked_at > $4
limit 1;

-- name: revoke
insert into malote.link_revocations as old (tenant, actor, only_read_only, revoked_at)
select $1, $2, $3, greatest(malote.clock_ms(), max(revoked_at) + 1) from malote.link_revocations where tenant = $1
on conflict (tenant, actor, only_read_only) do update set revoked_at = greatest(excluded.revoked_at, old.revoked_at + 1);
