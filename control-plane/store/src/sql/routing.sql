-- name: shards
select no from malote.shards order by no;

-- name: nodes
-- Finds the worker of each of the schemas $1 that is on one. All tables of a schema are on the same
-- node.
select wanted.no::integer, node.nodename, node.nodeport
from unnest($1) with ordinality as wanted (schema, no)
join pg_dist_shard s on s.logicalrelid = to_regclass(wanted.schema || '.format')
join pg_dist_placement p using (shardid)
join pg_dist_node node on node.groupid = p.groupid and node.noderole = 'primary' and node.groupid <> 0;

-- name: routes
-- Writing `no + 0` keeps the planner from using the index on the number.
select route.* from unnest($1) as wanted (id),
lateral (select id, shard from malote.directory where id = wanted.id and no + 0 is not null limit 1) route;
