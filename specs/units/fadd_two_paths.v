// An IEEE 754 adder with two paths. The near path subtracts operands whose exponents differ by 1 at
// most, and may have to shift far up. The far path may have to shift far down.
module fadd_two_paths #(parameter E = 5, M = 10) (input [E+M:0] a, b, output reg [E+M:0] z);
  wire swap = a[E+M-1:M] < b[E+M-1:M];
  wire [E+M:0] x = swap ? b : a, y = swap ? a : b;
  wire [E-1:0] xe = x[E+M-1:M], ye = y[E+M-1:M];
  wire [E-1:0] xpower = xe | (xe == 0), gap = xpower - (ye | (ye == 0));
  wire [M:0] xm = {|xe, x[M-1:0]}, ym = {|ye, y[M-1:0]};
  wire subtract = a[E+M] ^ b[E+M];

  wire [M+1:0] left = {xm, 1'b0}, right = gap[0] ? {1'b0, ym} : {ym, 1'b0};
  wire [M+2:0] forward = left - right, backward = right - left;
  wire [M+1:0] distance = forward[M+2] ? backward : forward;
  integer i;
  reg [M+1:0] near;
  reg [E-1:0] near_power;
  always @* begin
    near = distance;
    near_power = xpower;
    for (i = 1 << $clog2(M + 2) - 1; i > 0; i = i / 2)
      if (near >> (M + 2 - i) == 0 && near_power > i) begin
        near = near << i;
        near_power = near_power - i;
      end
  end
  wire [E+M-1:0] near_size = {near[M+1] ? near_power : {E{1'b0}}, near[M:1]} + (&near[1:0]);

  wire [2*M+3:0] shifted = {ym, {(M+3){1'b0}}} >> (gap > M + 3 ? M + 3 : gap);
  wire [M+3:0] lower = {shifted[2*M+3:M+1], |shifted[M:0]};
  wire [M+4:0] sum = {xm, 3'b0} + ({1'b0, lower} ^ {(M+5){subtract}}) + subtract;
  wire [M+4:0] far = sum[M+4] ? sum : sum[M+3] || !subtract ? sum << 1 : sum << 2;
  wire [E-1:0] far_power = sum[M+4] ? xpower + 1 : sum[M+3] ? xpower : xpower - 1;
  wire [E+M-1:0] down = {far_power, far[M+3:4]}, up = down + 1;
  wire [E+M-1:0] far_size = far[3] && (far[4] || |far[2:0]) ? up : down;

  wire nan = (&xe && |x[M-1:0]) || (&ye && (|y[M-1:0] || subtract));
  always @*
    if (nan) z = {1'b0, {(E+1){1'b1}}, {(M-1){1'b0}}};
    else if (&xe) z = x;
    else if (subtract && gap < 2) z = distance == 0 ? 0 : {x[E+M] ^ forward[M+2], near_size};
    else if (&far_power) z = {x[E+M], {E{1'b1}}, {M{1'b0}}};
    else z = {x[E+M], far_size};
endmodule
