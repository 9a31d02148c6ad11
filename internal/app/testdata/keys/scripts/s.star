def main(input):
    return input
