# Whether an odd number of p, q and r are true. The bits are shifted into Odd, one in a round.
input p, q, r

First(0) :- p
First :- Second
Second(0) :- q & !r | !q & r
Second :- false
Odd(0) :- false
Odd :- Odd & !First | !Odd & First

print Odd
attention fixpoint
