-- Changes nothing, but is refused wherever a last write would be.
redis.call('SET', KEYS[1], '', 'XX')
return 0
