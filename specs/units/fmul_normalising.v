// An IEEE 754 multiplier that normalises subnormal operands before it multiplies them.
module fmul_normalising #(parameter E = 5, M = 10) (input [E+M:0] a, b, output reg [E+M:0] z);
  localparam BIAS = (1 << (E - 1)) - 1, W = 2 * M + 2;

  // The exponent and the significand, whose top bit is 1 unless the number is 0.
  function [E+M+3:0] unpacked(input [E+M-1:0] size);
    integer i;
    reg [E+2:0] zeros;
    reg [M:0] bits;
    begin
      zeros = 0;
      bits = {|size[E+M-1:M], size[M-1:0]};
      for (i = 0; i <= M; i = i + 1) if (bits[i]) zeros = M - i;
      unpacked[M:0] = bits << zeros;
      unpacked[E+M+3:M+1] = bits[M] ? size[E+M-1:M] : 1 - zeros;
    end
  endfunction

  wire [E+M+3:0] x = unpacked(a[E+M-1:0]), y = unpacked(b[E+M-1:0]);
  wire [W-1:0] product = x[M:0] * y[M:0];
  wire [W-1:0] normal = product[W-1] ? product : product << 1;
  wire signed [E+2:0] power = x[E+M+3:M+1] + y[E+M+3:M+1] - BIAS + product[W-1];
  wire [E+2:0] down = power < 1 ? 1 - power : 0;
  wire [W-1:0] moved = normal >> down;
  wire lost = |(normal & ~({W{1'b1}} << down));
  wire up = moved[M] & (moved[M+1] | (|moved[M-1:0]) | lost);
  wire [E+M-1:0] size = {moved[W-1] ? power[E-1:0] : {E{1'b0}}, moved[W-2:M+1]} + up;

  wire sign = a[E+M] ^ b[E+M], zero = !x[M] || !y[M], special = &a[E+M-1:M] || &b[E+M-1:M];
  wire nan = (&a[E+M-1:M] && |a[M-1:0]) || (&b[E+M-1:M] && |b[M-1:0]) || (special && zero);
  always @*
    if (nan) z = {(E+M+1){1'b1}};
    else if (zero) z = {sign, {(E+M){1'b0}}};
    else if (special || power >= (1 << E) - 1) z = {sign, {E{1'b1}}, {M{1'b0}}};
    else z = {sign, size};
endmodule
