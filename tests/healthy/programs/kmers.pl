# Counts the substrings of ten bases in reads of a random genome.
use strict;
use warnings;

srand 1;
my $genome = join '', map { (qw(A C G T))[rand 4] } 1 .. 400_000;
my %count;
for (1 .. 70_000) {
    my $read = substr $genome, rand(length($genome) - 100), 100;
    $count{ substr $read, $_, 10 }++ for 0 .. 90;
}
my ($commonest) = sort { $count{$b} <=> $count{$a} } keys %count;
print "$commonest $count{$commonest}\n";
