% Poisson's equation on a grid of 64^3 points. Octave gives a sparse definite system to CHOLMOD.
% The order of the largest dense block grows as the square of the side.
side = max(2, round(64 * sqrt(str2double(argv(){end}))));
second = spdiags(ones(side, 1) * [-1, 2, -1], -1:1, side, side);
plane = kron(second, speye(side)) + kron(speye(side), second);
laplacian = kron(plane, speye(side)) + kron(speye(side^2), second);

rand("state", 1);
charge = rand(side^3, 1);
potential = laplacian \ charge;
printf("results: %.17g %.17g\n", charge' * potential, max(potential));
