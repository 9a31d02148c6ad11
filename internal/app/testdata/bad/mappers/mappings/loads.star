load("other.star", "f") #! mapper.script.invalid loads no other
