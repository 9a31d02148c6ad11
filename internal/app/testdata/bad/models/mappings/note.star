def map(obs):
    return []
