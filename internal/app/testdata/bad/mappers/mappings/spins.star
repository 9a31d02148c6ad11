big = [n for n in range(1000000000) if False] #! mapper.script.invalid too many steps
