"""The regression gate: did a change make an algorithm worse?"""
