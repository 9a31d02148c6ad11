def map(obs):
    return [row("tag", name = name) for name in obs.payload["response"]["json"]["tags"]]
