"""The Lua scripts of the state in Redis. Each gets the prefix of the keys first."""

# A lane is a sorted set of ranks by priority; equal scores sort by member, so ranks are zero-padded.
HELPERS = """
local p = ARGV[1]
local function changed(lane) redis.call('ZADD', p .. 'changes', redis.call('INCR', p .. 'clock'), lane) end
local function head(lane) return redis.call('ZRANGE', p .. 'lane:' .. lane, -1, -1, 'WITHSCORES') end
local function now() local t = redis.call('TIME') return t[1] + t[2] / 1e6 end
local function put_back(worker, member)
    local lane, priority = string.match(redis.call('HGET', p .. 'leased:' .. worker, member), '(%S+) (%S+)')
    redis.call('ZADD', p .. 'lane:' .. lane, priority, member)
    redis.call('HDEL', p .. 'leased:' .. worker, member)
    changed(lane)
end
local function dismiss(worker)
    for _, member in ipairs(redis.call('HKEYS', p .. 'leased:' .. worker)) do put_back(worker, member) end
    redis.call('ZREM', p .. 'workers', worker)
    redis.call('ZREM', p .. 'busy', worker)
end
local function dismiss_dead()
    for _, worker in ipairs(redis.call('ZRANGEBYSCORE', p .. 'workers', 0, now())) do dismiss(worker) end
end
"""
SCRIPTS = {
    "join": """
        dismiss_dead()
        local alone = redis.call('ZCARD', p .. 'workers') == 0
        redis.call('ZADD', p .. 'workers', now() + ARGV[3], ARGV[2])
        redis.call('ZADD', p .. 'busy', now() + ARGV[3], ARGV[2])
        if alone then redis.call('HSET', p .. 'locks', 'joining', ARGV[2]) end
        return alone and 1 or 0""",
    "push": """
        if ARGV[7] ~= '' and redis.call('SADD', p .. 'seen', ARGV[7]) == 0 then
            return redis.call('HEXISTS', p .. 'links', ARGV[4])
        end
        redis.call('HDEL', p .. 'named', 'finished')
        redis.call('HSET', p .. 'links', ARGV[4], ARGV[5])
        redis.call('HSET', p .. 'requests', ARGV[4], ARGV[6])
        redis.call('ZADD', p .. 'lane:' .. ARGV[2], ARGV[3], ARGV[4])
        changed(ARGV[2])
        return 1""",
    "lease": """
        local top = redis.call('ZPOPMAX', p .. 'lane:' .. ARGV[2])
        if #top == 0 then return {} end
        redis.call('HSET', p .. 'leased:' .. ARGV[3], top[1], ARGV[2] .. ' ' .. top[2])
        changed(ARGV[2])
        return {top, redis.call('HGET', p .. 'links', top[1]), redis.call('HGET', p .. 'requests', top[1]),
                head(ARGV[2])}""",
    "acknowledge": """
        if redis.call('HDEL', p .. 'leased:' .. ARGV[2], ARGV[3]) == 0 then return end
        redis.call('HDEL', p .. 'links', ARGV[3])
        redis.call('HDEL', p .. 'requests', ARGV[3])
        if ARGV[4] ~= '' then redis.call('RPUSH', p .. 'log:visits', ARGV[4]) end""",
    "give_back": """
        if redis.call('HDEL', p .. 'leased:' .. ARGV[2], ARGV[3]) == 0 then return end
        redis.call('ZADD', p .. 'lane:' .. ARGV[4], ARGV[5], ARGV[3])
        changed(ARGV[4])""",
    "move": """
        if redis.call('ZREM', p .. 'lane:' .. ARGV[2], ARGV[4]) == 0 then return 0 end
        redis.call('ZADD', p .. 'lane:' .. ARGV[3], ARGV[5], ARGV[4])
        redis.call('HSET', p .. 'links', ARGV[4], ARGV[6])
        changed(ARGV[2]) changed(ARGV[3])
        return 1""",
    "define": "if redis.call('HSETNX', p .. 'lanes', ARGV[2], ARGV[3]) == 1 then changed(ARGV[2]) end",
    "news": """
        local news = {}
        for _, lane in ipairs(redis.call('ZRANGEBYSCORE', p .. 'changes', '(' .. ARGV[2], '+inf')) do
            news[#news + 1] = {lane, redis.call('HGET', p .. 'lanes', lane),
                               redis.call('ZCARD', p .. 'lane:' .. lane), head(lane)}
        end
        return {redis.call('GET', p .. 'clock') or 0, news}""",
    "head": "return head(ARGV[2])",
    "scan": """
        local key, start = p .. 'lane:' .. ARGV[2], 0
        if ARGV[4] ~= '' then
            local added = redis.call('ZADD', key, 'NX', ARGV[4], ARGV[5])
            start = redis.call('ZRANK', key, ARGV[5]) + 1 - added
            if added == 1 then redis.call('ZREM', key, ARGV[5]) end
        end
        local found, rows = redis.call('ZRANGE', key, start, start + ARGV[3] - 1, 'WITHSCORES'), {}
        for i = 1, #found, 2 do
            rows[#rows + 1] = {found[i], found[i + 1], redis.call('HGET', p .. 'links', found[i])}
        end
        return rows""",
    "check_in": """
        local worker, held = ARGV[2], {}
        redis.call('ZADD', p .. 'workers', now() + ARGV[3], worker)
        if ARGV[4] == '1' then redis.call('ZADD', p .. 'busy', now() + ARGV[3], worker)
        elseif tonumber(redis.call('ZSCORE', p .. 'busy', worker) or 0) > now() + ARGV[5] then
            redis.call('ZADD', p .. 'busy', now() + ARGV[5], worker)
        end
        for i = 6, #ARGV do held[ARGV[i]] = true end
        for _, member in ipairs(redis.call('HKEYS', p .. 'leased:' .. worker)) do
            if not held[member] then put_back(worker, member) end
        end
        dismiss_dead()
        for _, other in ipairs(redis.call('ZRANGE', p .. 'workers', 0, -1)) do
            local busy = tonumber(redis.call('ZSCORE', p .. 'busy', other) or 0) > now()
            if other ~= worker and (busy or redis.call('EXISTS', p .. 'leased:' .. other) == 1) then return 1 end
        end
        return 0""",
    "census": """
        local present = {}
        for i = 2, #ARGV do present[#present + 1] = redis.call('EXISTS', p .. ARGV[i]) end
        return {redis.call('HLEN', p .. 'links') - redis.call('HLEN', p .. 'requests'), present}""",
    "unplaced": """
        local count = redis.call('HLEN', p .. 'links')
        for _, lane in ipairs(redis.call('HKEYS', p .. 'lanes')) do
            count = count - redis.call('ZCARD', p .. 'lane:' .. lane)
        end
        for _, worker in ipairs(redis.call('ZRANGE', p .. 'workers', 0, -1)) do
            count = count - redis.call('HLEN', p .. 'leased:' .. worker)
        end
        return count""",
    "leases": """
        for _, other in ipairs(redis.call('ZRANGE', p .. 'workers', 0, -1)) do
            if other ~= ARGV[2] and redis.call('EXISTS', p .. 'leased:' .. other) == 1 then return 1 end
        end
        return 0""",
    # A slot is closed while its key `pause` lives. The turns of a worker that has died are given back.
    "take_turn": """
        local turns, pause = p .. 'turns:' .. ARGV[2], p .. 'pause:' .. ARGV[2]
        local left = redis.call('PTTL', pause)
        if left > 0 then return tostring(left / 1000) end
        for _, turn in ipairs(redis.call('SMEMBERS', turns)) do
            if tonumber(redis.call('ZSCORE', p .. 'workers', string.match(turn, '%S+')) or 0) < now() then
                redis.call('SREM', turns, turn)
            end
        end
        if redis.call('SCARD', turns) >= tonumber(ARGV[5]) then return '0' end
        redis.call('SADD', turns, ARGV[3])
        if tonumber(ARGV[4]) > 0 then redis.call('SET', pause, 1, 'PX', math.ceil(ARGV[4] * 1000)) end""",
    "end_turn": """
        local pause, asked = p .. 'pause:' .. ARGV[2], math.ceil(ARGV[4] * 1000)
        redis.call('SREM', p .. 'turns:' .. ARGV[2], ARGV[3])
        if asked > math.max(redis.call('PTTL', pause), 0) then redis.call('SET', pause, 1, 'PX', asked) end""",
    "lock": """
        local holder = redis.call('HGET', p .. 'locks', ARGV[2])
        if holder and holder ~= ARGV[3] and tonumber(redis.call('ZSCORE', p .. 'workers', holder) or 0) > now() then
            return 0
        end
        redis.call('HSET', p .. 'locks', ARGV[2], ARGV[3])
        return 1""",
    "unlock": """
        if redis.call('HGET', p .. 'locks', ARGV[2]) == ARGV[3] then redis.call('HDEL', p .. 'locks', ARGV[2]) end""",
    "leave": "dismiss(ARGV[2]) if ARGV[3] == '1' then redis.call('HSET', p .. 'named', 'finished', '1') end",
}
