// An IEEE 754 adder, rounding to nearest. E and M are the widths of the exponent and the fraction.
module fadd #(parameter E = 5, M = 10) (input [E+M:0] a, b, output reg [E+M:0] z);
  wire swap = a[E+M-1:0] < b[E+M-1:0];
  wire [E+M:0] x = swap ? b : a, y = swap ? a : b;
  wire [E-1:0] xe = x[E+M-1:M], ye = y[E+M-1:M];
  wire [E-1:0] xpower = xe == 0 ? 1 : xe, ypower = ye == 0 ? 1 : ye;
  wire subtract = a[E+M] ^ b[E+M];

  // Two more bits are kept below the fraction, and a third says whether any bit was lost.
  wire [E-1:0] gap = xpower - ypower;
  wire [M+2:0] whole = {|ye, y[M-1:0], 2'b0};
  wire lost = |(whole & ~({(M+3){1'b1}} << gap));
  wire [M+4:0] upper = {1'b0, |xe, x[M-1:0], 3'b0}, lower = {1'b0, whole >> gap, lost};
  wire [M+4:0] sum = subtract ? upper - lower : upper + lower;

  integer i;
  reg [E-1:0] zeros;
  always @* begin
    zeros = 0;
    for (i = 0; i <= M + 4; i = i + 1) if (sum[i]) zeros = M + 4 - i;
  end
  wire [E-1:0] shift = zeros > xpower ? xpower : zeros;
  wire [M+4:0] moved = sum << shift;
  wire [E-1:0] power = moved[M+4] ? xpower + 1 - shift : 0;
  wire up = moved[3] & (moved[4] | (|moved[2:0]));
  wire [E+M-1:0] size = {power, moved[M+3:4]} + up;

  always @*
    if (&xe) z = |x[M-1:0] || (&ye && subtract) ? {(E+M+1){1'b1}} : x;
    else if (sum == 0) z = {a[E+M] & b[E+M], {(E+M){1'b0}}};
    else if (&power) z = {x[E+M], {E{1'b1}}, {M{1'b0}}};
    else z = {x[E+M], size};
endmodule
