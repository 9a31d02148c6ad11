def mapper(obs): #! mapper.script.invalid map(obs)
    return []
