def map(obs):
    open("file") #! mapper.script.invalid undefined: open
    return time.now() #! mapper.script.invalid undefined: time
